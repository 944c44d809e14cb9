import pytest
from pydantic import ValidationError

from leadtime.database_urls import describe_database, parse_database_url
from leadtime.settings import Settings


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2"])
def test_a_providers_url_is_taken_as_printed(scheme):
    url = parse_database_url(f"{scheme}://app@eu:p%40ss@db.example:6543/shop?sslmode=require\n")
    assert (url.drivername, url.username, url.password) == ("postgresql+psycopg", "app@eu", "p@ss")
    assert url.query == {"sslmode": "require"}


@pytest.mark.parametrize(
    "text", ["postgresql://app:hunter2@db.example/shop", "postgresql://db.example/shop?password=hunter2"]
)
def test_a_password_is_never_shown(text):
    settings = Settings(database_url=text)
    assert "db.example/shop" in describe_database(settings.url)
    assert "hunter2" not in describe_database(settings.url) + repr(settings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("app:hunter2@db.example/shop", "not a database URL"),
        ("postgresql://app:hunter2/shop", "not a database URL"),
        ("postgresql://app:x@hunter2?y@db.example/shop", "%40"),
        ("mysql://app:hunter2@db.example/shop", "only SQLite and Postgres"),
        ("sqlite://", "needs a file"),
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(text, cause):
    with pytest.raises(ValidationError, match=cause) as refusal:
        Settings(database_url=text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("app:a/b?c+d@db/shop", ("app", "a/b?c+d", "db", None, "shop", {})),
        ("db:5432/shop?user=app@eu&password=a+b", ("app@eu", "a+b", "db", 5432, "shop", {})),
        ("[::1]:5433/my%20shop?ssl=true", (None, None, "::1", 5433, "my shop", {"sslmode": "require"})),
        ("one,two/shop?port=7", (None, None, None, None, "shop", {"host": "one,two", "port": "7,7"})),
        ("app@/shop?host=/run/pg", ("app", None, None, None, "shop", {"host": "/run/pg"})),
        ("/shop?options=-c+work_mem%3D8MB", (None, None, None, None, "shop", {"options": "-c work_mem=8MB"})),
    ],
)
def test_the_parts_of_a_postgres_url(text, parts):
    assert tuple(parse_database_url(f"postgresql://{text}"))[1:] == parts
