"""Every kind of job."""

from leadtime.jobs.kinds import search, train

KINDS = {kind.name: kind for kind in (train.KIND, search.KIND)}
