SIDE: int
