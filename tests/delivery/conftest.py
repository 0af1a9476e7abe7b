from tests.estimators.conftest import _fresh_record, _short_budgets_are_meant, data  # noqa: F401
