"""The command: plan, replay, save, report."""

import sys
from http.client import HTTPException

from batchlib import InputError
from batchlib.ops.files import recordings
from recorder import (
    load_tests,
    on_ray,
    on_triton,
    on_vllm,
    options,
    report,
    store,
    vllm_diagnoses,
    vllm_flags,
    vllm_scrapes,
)
from recorder.experiment import ServerError

COMMANDS = {
    "engine": load_tests.on_engine,
    "llama": load_tests.on_llama,
    "vllm": on_vllm.main,
    "vllm-scrapes": vllm_scrapes.main,
    "vllm-diagnoses": vllm_diagnoses.main,
    "vllm-flags": vllm_flags.main,
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if arguments and arguments[0] in COMMANDS:
            return COMMANDS[arguments[0]](arguments[1:])
        return replay(arguments)
    except (InputError, ServerError, OSError, HTTPException) as error:
        print(f"recorder: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def replay(arguments: list[str]) -> int:
    asked = options.parser().parse_args(arguments)
    experiment = options.experiment(asked)
    work = experiment.work
    store.check_free(asked.out, asked.overwrite)
    print(f"Replaying {work.arrival_ms[-1] / 1000:,.1f} s of arrivals.", flush=True)
    result = (on_triton if asked.server == "triton" else on_ray).record(experiment, asked.venv)
    store.save(asked.out, work.samples.tolist(), result, scrapes=asked.scrapes, overwrite=asked.overwrite)
    run = recordings.load(asked.out)
    print(f"Wrote {asked.out}: {result.server} {result.version} served {run.served.sum():,} of {len(run):,}.")
    print(report.noise(run, work, result.settings))
    print(report.agreement(run, result))
    return 0


if __name__ == "__main__":
    sys.exit(main())
