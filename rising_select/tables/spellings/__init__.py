"""How the cells of one column are written: what `fit` decides, and how a cell is then read."""
