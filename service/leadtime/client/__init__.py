from leadtime.client.client import Client
from leadtime.client.errors import JobError, LeadtimeError, LeadtimeWarning

__all__ = ["Client", "JobError", "LeadtimeError", "LeadtimeWarning"]
