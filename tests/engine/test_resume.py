"""Real processes are killed in mid-run, and the same command then finishes the job."""

import errno
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import fastlink
from fastlink.engine.work_folder import work_folder
from fastlink.verbs.demo.files import write_census

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals and file modes")

DOOMED = Path(__file__).with_name("doomed.py")
PASSES = ["area", "surname,birth_year"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_census(folder, areas=30, area_size=100, movers=0.05, seed=4)
    return folder / "a.csv", folder / "b.csv"


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    monkeypatch.setattr("fastlink.read.partitions.PARTITION_RECORDS", 2000)


@pytest.fixture(scope="module")
def undisturbed(files):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastlink.read.partitions.PARTITION_RECORDS", 2000)
        return fastlink.link(*files, block=PASSES)


def named(name, tasks):
    """A task's name starts with the number of its stage."""
    return [task for task in tasks if task.partition(".")[2] == name]


class Job:
    def __init__(self, files, folder):
        self.files, self.out, self.work, self.log = files, folder / "run", folder / "work", folder / "log"

    def start(self, fatal="", how=signal.SIGKILL, more=()):
        """The exit status, and the tasks that this attempt finished."""
        self.log.write_text("")
        Path(f"{self.log}.fired").unlink(missing_ok=True)
        flags = ["--out", self.out, "--work-dir", self.work, *(f"--block={rule}" for rule in PASSES), *more]
        command = [sys.executable, DOOMED, self.log, int(how), fatal, "link", *self.files, *flags]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
        assert "Traceback" not in done.stderr
        # The run's tables are written by every attempt that gets so far.
        return done.returncode, [task for task in self.log.read_text().split() if ".write" not in task]

    def assert_finished_as(self, other):
        assert fastlink.load(self.out).links.equals(other.links)
        assert not any(self.work.iterdir())
        assert not [path.name for path in self.out.parent.glob(".*")]


@pytest.fixture
def job(files, tmp_path):
    return Job(files, tmp_path)


def test_a_kill_in_stage_after_stage(job, undisturbed):
    stages = ["read-1", "profile-0", "split-2", "band-1", "fit-0", "decide-1", "collect-2", "write"]
    finished = []
    for fatal in stages:
        status, tasks = job.start(fatal)
        assert status == -signal.SIGKILL and not job.out.exists(), fatal
        finished += tasks
    status, tasks = job.start()
    assert (status, tasks) == (0, [])
    assert len(finished) == len(set(finished)) > 40
    job.assert_finished_as(undisturbed)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_stops_the_work_and_keeps_it_private(job, undisturbed, how):
    status, before = job.start("sweep-0", how)
    assert status == 1 and not named("grade-0", before)
    [folder] = job.work.iterdir()
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *(folder / "tasks").iterdir()))
    status, after = job.start()
    assert status == 0 and not set(before) & set(after)
    job.assert_finished_as(undisturbed)


def test_a_damaged_checkpoint_is_done_again(job, undisturbed):
    job.start("decide-1")
    [file] = job.work.glob("*/tasks/*.encode-1")
    damaged = bytearray(file.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    file.write_bytes(damaged)
    status, tasks = job.start()
    assert status == 0 and named("encode-1", tasks) and not named("fit-0", tasks)
    job.assert_finished_as(undisturbed)


def test_changed_settings_start_afresh(job, files):
    job.start("decide-1")
    assert named("read-0", job.start(more=["--ignore=address"])[1])
    job.assert_finished_as(fastlink.link(*files, block=PASSES, ignore="address"))


def test_a_changed_input_starts_afresh(job, files, tmp_path):
    job.files = tmp_path / "a.csv", files[1]
    job.files[0].write_bytes(files[0].read_bytes())
    job.start("decide-1")
    job.files[0].write_bytes(files[0].read_bytes().replace(b"\na1", b"\nc1"))
    job.start()
    job.assert_finished_as(fastlink.link(*job.files, block=PASSES))


def test_a_second_run_on_one_folder_is_refused(job, undisturbed):
    with work_folder(job.out, job.work) as held:
        (held / "precious").touch()
        assert job.start() == (2, [])
        assert (held / "precious").exists()


def test_a_killed_worker(job, undisturbed, client):
    def watch(*arguments):
        runpy.run_path(str(DOOMED))["watch"](*arguments)

    before = set(client.run(os.getpid).values())
    client.run(watch, str(job.log), int(signal.SIGKILL), "sweep-1")
    try:
        fastlink.link(*job.files, block=PASSES, out=job.out, work_dir=job.work, client=client)
        client.wait_for_workers(2, timeout=120)
    finally:
        client.run(watch, "", 0, "")
    assert len(before - set(client.run(os.getpid).values())) == 1
    tasks = job.log.read_text().split()
    assert len(tasks) == len(set(tasks))
    job.assert_finished_as(undisturbed)


def link_with_a_full_disk(job, monkeypatch, **options):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(fastlink.OutputError, match="space"):
        patch.setattr("fastlink.run.finished.job_file_text", full)
        fastlink.link(*job.files, block=PASSES, out=job.out, **options)


def test_neither_a_full_disk_nor_a_mistyped_path_costs_the_work(job, undisturbed, monkeypatch):
    link_with_a_full_disk(job, monkeypatch, work_dir=job.work)
    with pytest.raises(fastlink.InputError):
        fastlink.link("a.cvs", job.files[1], block=PASSES, out=job.out, work_dir=job.work)
    assert job.start() == (0, [])
    job.assert_finished_as(undisturbed)


def test_a_checkpoint_that_has_gone_is_made_again(job, undisturbed):
    job.start("sweep-0")
    next(job.work.glob("*/tasks/*.encode-1")).unlink()
    status, tasks = job.start()
    assert status == 0 and named("encode-1", tasks)
    job.assert_finished_as(undisturbed)


def test_work_left_beside_the_run_folder_goes_once_the_job_is_done(job, undisturbed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fastlink.engine.resources._MOST_BYTES_IN_MEMORY", 0)
        link_with_a_full_disk(job, monkeypatch)
    assert (job.out.parent / ".run.work").exists()
    job.start()
    job.assert_finished_as(undisturbed)
