"""Draw a stream whose labels change their meaning halfway: python examples/plot_stream.py [FILE]"""

import sys

from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier

from rising_select import OnlineRisingSelector, plotting

X, y = load_digits(return_X_y=True)
X, y[900:] = X / 16, (y[900:] + 1) % 10
candidates = {
    "bayes": MultinomialNB(),
    "linear": SGDClassifier(),
    "network": MLPClassifier(learning_rate_init=0.01),
}
selector = OnlineRisingSelector(candidates, batch_size=10, random_state=0).fit(X, y)
print(selector.summary())
ax = plotting.plot_learning_curves(selector)
ax.figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "stream.png", dpi=90)
