"""Every kind of job."""

from leadtime.jobs.kinds import train

KINDS = {kind.name: kind for kind in (train.KIND,)}
