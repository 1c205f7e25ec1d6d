SIDE: int
POINTS: int
DESIGNS: int
