"""The commands that run and maintain the service."""

import signal
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Annotated

from typer import Option

from ..model.errors import InputError
from . import options, review


def up(
    preset: options.PresetName = "cpu",
    port: Annotated[int, Option(help="The port of the Prefect UI.")] = 4200,
    mlflow_port: Annotated[int, Option(help="The port of the MLflow UI.")] = 5000,
    review_port: Annotated[int | None, Option(help=review.PORT_HELP)] = None,
    review_host: Annotated[str, Option(help=review.HOST_HELP)] = "127.0.0.1",
    config: options.Config = None,
    overrides: options.Overrides = None,
    workspace: options.Workspace = None,
) -> None:
    """Start the Prefect UI, the MLflow UI, the review page and all deployments, such as nightly."""
    from filelock import FileLock

    from ..tasks.runtime import servers
    from ..tasks.runtime.processes import install_sighup_handler, manage_child_processes
    from .launching import prepare_run, redirect_output_to_log

    run = prepare_run(workspace, config, preset, overrides)
    resolved_workspace, failures = run.workspace.create(), SimpleQueue[str]()
    if servers.is_service_running(resolved_workspace):
        raise InputError(f"`cwsflow up` is already serving {resolved_workspace.root}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    install_sighup_handler()
    with (
        redirect_output_to_log(resolved_workspace, "up") as terminal,
        suppress(KeyboardInterrupt),
        ExitStack() as stack,
    ):
        stack.enter_context(FileLock(resolved_workspace.get_lock_path("up")))
        prefect_url = stack.enter_context(
            servers.open_prefect_server(
                resolved_workspace, port, run.registry.open_database, failures.put
            )
        )
        from ..flows.deployments import (
            create_deployments,
            create_nightly_schedule,
            describe_nightly_schedule,
        )
        from ..flows.orphaned_runs import close_orphaned_runs
        from ..flows.service import monitor_service, start_runners

        create_nightly_schedule(run.settings.nightly)  # raises before the next server starts
        # This creates or migrates MLflow's database, before its server opens it.
        runs_page_path = run.registry.get_runs_page_path(f"{run.runtime.store.uri}/models")
        review_url, wait_for_review_page = stack.enter_context(
            servers.start_review_page(
                resolved_workspace, review_host, review_port, overrides or [], failures.put
            )
        )
        mlflow_url = stack.enter_context(
            servers.open_mlflow_ui(resolved_workspace, mlflow_port, failures.put)
        )
        close_orphaned_runs(resolved_workspace, include_unlocked=servers.is_prefect_local())
        stack.enter_context(manage_child_processes())
        runners = create_deployments(
            resolved_workspace, preset, overrides or [], run.settings.nightly
        )
        stack.enter_context(start_runners(runners, failures))
        wait_for_review_page()
        password_file = servers.ensure_password_file(resolved_workspace)
        lines = [
            f"Prefect UI: {prefect_url}",
            f"MLflow UI:  {mlflow_url.rstrip('/')}/{runs_page_path}",
            f"Review:     {review_url}",
            f"Log in:     with the USER:PASSWORD in {password_file}",
            f"Nightly:    {describe_nightly_schedule()}, from {resolved_workspace.root / 'inbox'}",
        ]
        print(*lines, "Ctrl-C stops everything.", sep="\n", file=terminal)
        monitor_service(resolved_workspace, failures)


def prune(
    keep_runs: Annotated[
        int, Option(min=0, help="The number of recent runs whose shards are kept.")
    ] = 1,
    keep_versions: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Delete all except the newest N versions of each model. Champions, rollback "
            "targets and the gate's baselines are always kept.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Report what would be deleted, and delete nothing.")
    ] = False,
    config: options.Config = None,
    overrides: options.Overrides = None,
    workspace: options.Workspace = None,
) -> None:
    """Delete old shards and checkpoints.

    Model versions are deleted only if --keep-versions is set.
    """
    from ..tasks.registry.prune import prune_storage
    from ..tasks.run import open_run
    from .display import show_progress_bars
    from .launching import prepare_run

    prepared_run = prepare_run(workspace, config, "cpu", overrides)
    with show_progress_bars(), open_run(prepared_run.workspace, prepared_run.settings) as run:
        result = prune_storage(run.runtime.store, run.registry, keep_runs, dry_run, keep_versions)
    if result.versions:
        print("Would delete" if dry_run else "Deleted", ", ".join(map(str, result.versions)))
    verb = "Would free" if dry_run else "Freed"
    print(
        f"{verb} {result.byte_count / 1e6:,.1f} MB in {result.entry_count:,} files and directories"
    )
