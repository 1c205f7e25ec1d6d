from collections.abc import Callable

CAN_LISTEN: bool

def listening[T](call: Callable[[], T]) -> T: ...
