"""Completes a sentence with vLLM. docs/guide/vllm.md says how to install and run it."""

from vllm import LLM, SamplingParams

if __name__ == "__main__":
    llm = LLM(
        "distilbert/distilgpt2",
        dtype="float16",
        # The start-up runs batches of the largest size, and captures a graph for many sizes.
        max_model_len=256,
        max_num_batched_tokens=256,
        max_num_seqs=4,
        additional_config={"enable_cpu_binding": False},
    )
    (result,) = llm.generate(
        "The capital of France is", SamplingParams(temperature=0, max_tokens=6)
    )
    print(result.prompt + result.outputs[0].text)
