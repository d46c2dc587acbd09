"""Fine-tunes and samples from distilgpt2, and classifies with ResNet-50, on the npu.

Downloads both models from Hugging Face, and fails unless each agrees with the CPU.
"""

import argparse
import copy

import PIL.Image
import torch
import transformers

import torchnpu_sim  # noqa: F401

PROMPT = "A simulated device"
LESSON = "A simulated device gives the results of the CPU and the limits of the chip."
MEAN, STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def language_model(steps: int) -> None:
    name = "distilbert/distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    on_cpu = transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    model = copy.deepcopy(on_cpu).to("npu")

    def generate(model: transformers.PreTrainedModel, **options: object) -> str:
        prompt = tokenizer(PROMPT, return_tensors="pt").to(model.device)
        tokens = model.generate(
            **prompt, max_new_tokens=14, pad_token_id=tokenizer.eos_token_id, **options
        )
        return repr(tokenizer.decode(tokens[0]))

    lesson = tokenizer(LESSON, return_tensors="pt").input_ids
    with torch.no_grad():
        logits, expected = model(lesson.npu()).logits.cpu(), on_cpu(lesson).logits
    torch.testing.assert_close(logits, expected)
    greedy = generate(model)
    assert greedy == generate(on_cpu)
    print(f"{name}: logits differ from the CPU's by at most {(logits - expected).abs().max():.1g}")
    print(f"  greedy, as on the CPU: {greedy}")

    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-4)
    for step in range(steps):
        loss = model(lesson.npu(), labels=lesson.npu()).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"  step {step}: loss {loss.item():.3f}")
    print(f"  sampled after tuning: {generate(model.eval(), do_sample=True, temperature=0.7)}")


def classifier(path: str | None) -> None:
    name = "microsoft/resnet-50"
    on_cpu = transformers.AutoModelForImageClassification.from_pretrained(name).eval()
    if path is None:
        image = PIL.Image.effect_mandelbrot((224, 224), (-2, -1.5, 1, 1.5), 50)
    else:
        image = PIL.Image.open(path).resize((224, 224))
    pixels = torch.frombuffer(bytearray(image.convert("RGB").tobytes()), dtype=torch.uint8)
    batch = ((pixels.view(1, 224, 224, 3) / 255 - MEAN) / STD).permute(0, 3, 1, 2).contiguous()
    with torch.no_grad():
        logits = copy.deepcopy(on_cpu).to("npu")(batch.npu()).logits.cpu()
        expected = on_cpu(batch).logits
    torch.testing.assert_close(logits, expected)
    print(f"{name}: logits differ from the CPU's by at most {(logits - expected).abs().max():.1g}")
    print(f"  class: {on_cpu.config.id2label[int(logits.argmax())]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=8, help="fine-tuning steps")
    parser.add_argument("--image", help="a picture to classify; by default a fractal")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    language_model(arguments.steps)
    classifier(arguments.image)
    print(f"peak device memory: {torch.npu.max_memory_allocated() / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
