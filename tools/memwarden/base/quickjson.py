"""JSON for hooks. Importing `json` costs as much as starting Python, nearly all of it for `re`; its C core is free."""


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(text: str) -> object:
    try:
        from _json import make_scanner

        text = text.strip()
        value, end = make_scanner(_Defaults())(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except Exception:  # another Python's core, or a mistake that `json` will explain
        pass
    import json

    return json.loads(text)


def string(text: str) -> str:
    try:
        from _json import encode_basestring_ascii
    except ImportError:
        from json.encoder import encode_basestring_ascii
    return encode_basestring_ascii(text)
