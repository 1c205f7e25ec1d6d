SIZE: int
LENGTH: int
