"""trl's SFTTrainer loads a model from a folder, and trains peft's LoRA adapters on it."""

import datasets
import peft
import tokenizers
import transformers
import trl
from reference import (
    SIZES,
    TOKENS,
    TRAINER_ARGUMENTS,
    assert_same_losses,
    tiny_model,
    train_on_cpu,
    train_with,
)

tiny_model().save_pretrained("model")
words = tokenizers.models.WordLevel({str(token): token for token in range(SIZES["vocab_size"])})
transformers.PreTrainedTokenizerFast(
    tokenizer_object=tokenizers.Tokenizer(words), pad_token="0", bos_token="1", eos_token="2"
).save_pretrained("model")

lora = peft.LoraConfig(task_type="CAUSAL_LM", target_modules=["q_proj", "v_proj", "down_proj"])
trainer = trl.SFTTrainer(
    "model",
    trl.SFTConfig(**TRAINER_ARGUMENTS, bf16=False),
    train_dataset=datasets.Dataset.from_dict({"input_ids": TOKENS.tolist()}),
    peft_config=lora,
)
twin = peft.get_peft_model(tiny_model(), lora)
twin.load_state_dict(trainer.model.state_dict())  # for the adapters' random weights
expected = train_on_cpu(twin)
assert_same_losses(train_with(trainer), expected)
