import pytest
from toy_worlds import Operator


@pytest.fixture
def operate():
    operators = []

    def start(*arguments, **options):
        operators.append(Operator(*arguments, **options))
        return operators[-1]

    yield start
    for operator in operators:
        operator.session.close()
