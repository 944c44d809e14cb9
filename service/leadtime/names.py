"""How models, aliases and versions are spelt."""

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
NAME_RULE = "a letter or digit, then up to 63 letters, digits, '.', '_' or '-'"
CHAMPION = "champion"
LATEST = "latest"
