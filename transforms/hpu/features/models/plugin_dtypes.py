"""The platform changes the model's type, after other settings have copied it."""

from ...recipes import PLATFORM, Patch, recipe

TRANSFORM = recipe(
    id="plugin-dtypes",
    summary="Serve LoRA adapters and drafters beside a checkpoint of float16 or float32",
    fault="RuntimeError: expected m1 and m2 to have the same dtype",
    why=(
        "The plugin turns such a model into bfloat16. Its adapters and its drafter keep the type "
        "that vLLM has given them before."
    ),
    change="They take the model's type.",
    retire="When the plugin converts them too, or computes in the checkpoint's type.",
    rules=[
        Patch(
            PLATFORM / "check_and_update_config",
            """
              if $_:
                  $*_
                  $config.model_config.dtype = torch.bfloat16
            + $dtypes.follow_model($config)
            """,
        ),
    ],
)
