from starlette.requests import Request


def header(request: Request, name: bytes) -> str:
    """Empty where it is absent. `request.headers` is several times slower."""
    for given, value in request.scope["headers"]:
        if given == name:
            return str(value, "latin-1")
    return ""
