FEATURE_NAMES: tuple[str, ...]
LOG_ODDS_UNIT: float
