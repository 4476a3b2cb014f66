import threading
from contextlib import closing
from math import inf

from eitflow_service.brokers.protocol import Job
from eitflow_service.jobs import JobPayload
from eitflow_service.worker.job_runner import JobRunner
from testing.stub_worker import execute_stub_job, make_frame


def make_job(seq):
    return Job(b"", "uid", seq, b"", JobPayload("star", make_frame(seq)).pack(), 0, 1)


async def test_completed_jobs_form_one_batch_in_seq_order_without_waiting_for_a_running_job():
    """Job 0 completes after job 1. Jobs 2 and 3 then occupy both threads until the batch is out."""
    started, release = [threading.Event() for _ in range(4)], threading.Event()

    def execute_job(job, payload):
        started[job.seq].set()
        {0: started[2], 1: started[0]}.get(job.seq, release).wait()
        return execute_stub_job(job, payload)

    with closing(JobRunner(execute_job, 2, "test", inf)) as runner:
        for seq in range(4):
            runner.start_job(make_job(seq))
        started[3].wait()
        batch = await runner.collect_batch()
        release.set()
        assert [completed.job.seq for completed in batch] == [0, 1]
        while len(batch) < 4:
            batch += await runner.collect_batch()
    assert sorted(completed.job.seq for completed in batch) == [0, 1, 2, 3]
