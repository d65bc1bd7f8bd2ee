import asyncio
import importlib.util
import selectors

import pytest


class _Skipping(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting, and nothing will wake any"
        self.now += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """An event loop that jumps to its next timer. Work for a thread runs at once, and takes the time that it `spend`s."""

    def __init__(self):
        self._skipping = _Skipping()
        super().__init__(self._skipping)

    def time(self):
        return self._skipping.now

    def spend(self, ms):
        self._skipping.now += ms / 1000

    def run_in_executor(self, executor, function, *args):
        start, done = self.time(), self.create_future()
        result = function(*args)
        self.call_at(self.time(), lambda: done.cancelled() or done.set_result(result))
        self._skipping.now = start
        return done


@pytest.fixture
def loop():
    virtual, unhandled = VirtualLoop(), []
    virtual.set_exception_handler(lambda _, context: unhandled.append(context))
    yield virtual
    assert not asyncio.all_tasks(virtual)
    virtual.close()
    assert not unhandled


@pytest.fixture(scope="session")
def extra():
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        pytest.skip("needs the model extra: make model")
