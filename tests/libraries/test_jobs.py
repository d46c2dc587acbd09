"""One short job for each library, with the releases of requirements.txt.

To add one, pin the library there, write a program in jobs/ that fails on a wrong result, and give
it a row here and in docs/guide/libraries.md.
"""

import pytest

from support.libraries import JOBS, run_job

pytestmark = pytest.mark.libraries


def job(command, *findings, status=0, **env):
    """`findings` has the kind, package and operator of all that is reported, bar host waits."""
    name = " ".join([command, *(f"{key}={value}" for key, value in env.items())])
    return pytest.param(command.split(), set(findings), status, env, id=name)


@pytest.mark.parametrize(
    ("command", "findings", "status", "env"),
    [
        job(
            "transformers_trainer.py",
            "divergence accelerate NpuFusedAdamW.step",
            "ai_cpu transformers aten::cumsum",
        ),
        job(
            "transformers_moe.py",
            "ai_cpu transformers aten::cumsum",
            "ai_cpu transformers aten::sort",
        ),
        job("transformers_flash_attention.py"),
        job("trl_lora.py", ASCEND_RT_VISIBLE_DEVICES="0"),
        # trl spreads the model over both devices, and then mixes them in its loss.
        job("trl_lora.py", "refusal trl aten::div.Tensor", status=1),
        job("accelerate_loop.py"),
        job("diffusers_pipeline.py"),
        job("deepspeed_zero.py 2", "demotion deepspeed aten::_to_copy"),
        job("deepspeed_zero.py 3", "demotion deepspeed aten::_to_copy"),
    ],
)
def test_job(command, findings, status, env, tmp_path):
    program, *arguments = command
    report = run_job(JOBS / program, *arguments, folder=tmp_path, env=env, status=status)
    assert findings == {
        f"{each.kind} {each.package} {each.op}"
        for each in report.findings
        if each.kind != "synchronization"
    }
