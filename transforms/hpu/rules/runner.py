"""Where Intel's model runner and its batch are."""

RUNNER_FILE = "vllm_gaudi/v1/worker/hpu_model_runner.py"
BATCH_FILE = "vllm_gaudi/v1/worker/hpu_input_batch.py"

RUNNER = "vllm_gaudi.v1.worker.hpu_model_runner.HPUModelRunner"
BATCH = "vllm_gaudi.v1.worker.hpu_input_batch.InputBatch"
REQUEST = "vllm_gaudi.v1.worker.hpu_input_batch.CachedRequestState"
SCHEDULER_OUTPUT = "vllm.v1.core.sched.output.SchedulerOutput"
