from leadtime.tables import reading, requests

read_body = getattr(requests, "read_body", None) or requests._body
if not hasattr(reading, "holds_json"):
    reading.holds_json = lambda data, media_type: (
        reading.is_json(media_type) or (not media_type and data[:1] == b"{")
    )
