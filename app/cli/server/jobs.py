"""The list of jobs that the scheduler and the workers know. Each also has a line in `services/jobs/kinds.py`."""

from app.services.findings import jobs as findings_jobs
from app.services.forecasts.accuracy import jobs as accuracy_jobs
from app.services.forecasts.summaries import jobs as summaries_jobs
from app.services.groups import jobs as groups_jobs
from app.services.incidents import jobs as incidents_jobs
from app.services.incidents import pricing
from app.services.intake.imports import jobs as imports_jobs
from app.services.intake.sources import jobs as sources_jobs
from app.services.jobs import housekeeping
from app.services.jobs.job import Job
from app.services.months import keeping
from app.services.notifications import jobs as notifications_jobs
from app.services.operations import jobs as operations_jobs
from app.services.savings import jobs as savings_jobs
from app.services.series import jobs as series_jobs
from app.services.workflows import corrections, digest, forecast_jobs, ranks
from app.services.workflows.history import jobs as history_jobs

JOBS: dict[str, Job] = {
    job.name: job
    for job in (
        *accuracy_jobs.JOBS,
        *summaries_jobs.JOBS,
        *findings_jobs.JOBS,
        *groups_jobs.JOBS,
        *incidents_jobs.JOBS,
        *pricing.JOBS,
        *imports_jobs.JOBS,
        *sources_jobs.JOBS,
        *housekeeping.JOBS,
        *notifications_jobs.JOBS,
        *operations_jobs.JOBS,
        *savings_jobs.JOBS,
        *keeping.JOBS,
        *corrections.JOBS,
        *series_jobs.JOBS,
        *digest.JOBS,
        *ranks.JOBS,
        *forecast_jobs.JOBS,
        *history_jobs.JOBS,
    )
}
