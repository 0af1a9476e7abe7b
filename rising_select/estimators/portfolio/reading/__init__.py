"""Reading a raw table as its owner means it.

The code here decides how each column is spelt. What then converts the column is a chain of library
functions, since it ends up in the winner, which must unpickle without this package.
"""
