"""Make a version of a checkpoint that was trained elsewhere."""

from leadtime.db.engine import Database
from leadtime.errors import Invalid
from leadtime.limits import Limits
from leadtime.names import CHAMPION
from leadtime.registry.aliases import set_alias
from leadtime.registry.listing import show_version
from leadtime.registry.lookup import find_number
from leadtime.registry.schemas import Promotion, Version
from leadtime.registry.versions import add_version, describe
from leadtime_models.checkpoint.file import loads
from leadtime_models.errors import CheckpointError


def import_checkpoint(
    database: Database, limits: Limits, name: str, checkpoint: bytes, promote: Promotion, key_name: str | None
) -> Version:
    try:
        model = loads(checkpoint)
    except CheckpointError as error:
        raise Invalid(
            f"{error} The body must be a downloaded checkpoint, as it is: `curl --data-binary @FILE`.",
            ("body",),
        ) from None
    parameters = model.report.n_parameters
    limits.check_size("max_parameters", parameters, f"The number of parameters ({parameters:,})")
    description = describe(model)
    with database.write() as session:
        number = add_version(session, name, description, checkpoint, None)
        if promote == "always" or (promote == "first" and find_number(session, name, CHAMPION) is None):
            set_alias(session, name, CHAMPION, number, key_name)
        return show_version(session, name, number)
