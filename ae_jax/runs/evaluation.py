"""Plays the trained agents of a run folder."""

import dataclasses
from pathlib import Path
from typing import Any

from ae_jax.errors import TrainingError, UserError
from ae_jax.learning import Job, OwnEnv, Row
from ae_jax.runs import checkpoints, config, local, values
from ae_jax.runs.plan import FILE_SETTINGS, Inputs, Plan
from ae_jax.settings import OwnSettings

MAX_EPISODES = 100_000


def _is_gone(value: str | None) -> bool:
    """A folder stores a file by its absolute name, and anything else by a word."""
    return value is not None and Path(value).is_absolute() and not Path(value).exists()


def open_plan(folder: Path, story: str | None = None, own: OwnEnv | None = None) -> Plan:
    """Returns a folder's plan, once its input files are found unchanged."""
    plan, inputs, cells = config.read(folder), Inputs(), {}
    for name, stored in plan.cells.items():
        settings = stored.settings
        if isinstance(settings, OwnSettings):
            if own is None or own.checksum != stored.checksums["env"]:
                raise UserError(
                    f"{folder} was trained on {settings.env}, which a folder does not hold. "
                    "In Python, call ae_jax.load(out).evaluate(env=...) with the environment "
                    "exactly as train got it."
                )
            cells[name] = stored
            continue
        gone = {n: p for n in FILE_SETTINGS if _is_gone(p := getattr(settings, n, None))}
        if lost := gone.keys() - {"story"}:
            raise UserError(
                f"{folder} was trained with {min(lost)}={gone[min(lost)]}, which is not there. "
                "Put it back, or run the train command again with the file's new place."
            )
        # A story that has moved is looked for where a new run would look.
        if getattr(settings, "story", None) and (story or gone):
            settings = dataclasses.replace(settings, story=story)  # type: ignore[call-arg]
        cells[name] = inputs.cell(settings, ())._replace(agent_defaults=stored.agent_defaults)
        for input_name, checksum in stored.checksums.items():
            if cells[name].checksums[input_name] != checksum:
                remedy = "Use the original file."
                if input_name in gone:
                    remedy = f"{gone[input_name]} is not there; give its new place as --story."
                raise UserError(
                    f"{folder} was trained on other contents in {input_name} than those of "
                    f"{getattr(cells[name].settings, input_name)}. {remedy}"
                )
    return dataclasses.replace(plan, cells=cells, env=own.pickled if own else b"")


def choose_job(plan: Plan, agent: str | None, seed: int | None, cell: str | dict[str, Any]) -> Job:
    """Picks one run. `cell` is an id, or enough values to tell a cell from the others."""
    agent = agent or ("ae" if "ae" in plan.agents else plan.agents[0])
    seed = plan.seeds[0] if seed is None else seed
    for name, value, held in (("agent", agent, plan.agents), ("seed", seed, plan.seeds)):
        if value not in held:
            listed = ", ".join(map(str, held[:10])) + ", …" * (len(held) > 10)
            raise UserError(f"The folder has no {name} {value!r}. Choose: {listed}.")
    if isinstance(cell, str):
        names = [name for name in plan.cells if name == cell]
    else:
        wanted = {key: values.checked(key, value) for key, value in cell.items()}.items()
        names = [name for name, one in plan.cells.items() if wanted <= vars(one.settings).items()]
    if len(names) != 1:
        listed = "; ".join(f"{name} {plan.label(name)}".strip() for name in list(plan.cells)[:10])
        raise UserError(
            f"Name one cell, by its id or its values: {len(names)} match. The folder has: {listed}."
        )
    return Job(names[0], plan.cells[names[0]].settings_of(agent), agent, seed)


def trained_jobs(folder: Path, plan: Plan) -> dict[Job, int]:
    """Returns the jobs that have a checkpoint, with its step."""
    paths = {job: checkpoints.path_of(folder, job) for job in plan.jobs()}
    steps = {job: checkpoints.read_record(p).step for job, p in paths.items() if p.exists()}
    if not steps:
        raise UserError(f"{folder} holds no trained agent yet. Run its train command again.")
    return steps


def evaluate(
    folder: Path, episodes: int, story: str | None = None, own: OwnEnv | None = None
) -> list[Row]:
    """Returns a row for each cell, agent, seed and episode."""
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"episodes must be from 1 to {MAX_EPISODES:,}, not {episodes}.")
    plan = open_plan(folder, story, own)
    steps, folder = trained_jobs(folder, plan), folder.absolute()
    played: dict[Job, list[tuple[float, int]]] = {}
    with local.open_pool(plan, 0, len(steps)) as trainers:
        batches = trainers.batches(steps)
        for jobs, progress in trainers.run(batches, lambda j: ("Evaluation", folder, j, episodes)):
            if progress.error:
                raise TrainingError(f"{jobs[0].agent}, seed {jobs[0].seed}: {progress.error}")
            played.update(zip(jobs, progress.result or (), strict=False))
    return [
        {"agent": job.agent, "seed": job.seed, "episode": number, "return": reward, "steps": length}
        | {name: getattr(job.settings, name) for name in plan.axes}
        for job in steps
        for number, (reward, length) in enumerate(played[job])
    ]
