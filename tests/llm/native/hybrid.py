"""A tiny model of Qwen3.5's architecture, whose cache cannot be cut. Its weights are random."""

import gguf
import numpy
from gguf.vocab import bytes_to_unicode

VOCABULARY, WIDTH, HEADS, LAYERS = 151_936, 64, 2, 4
PLAIN = "{% for m in messages %}{{ m.content }}<|im_end|>{% endfor %}"
_SHARED = {
    "attn_norm.weight": (WIDTH,),
    "post_attention_norm.weight": (WIDTH,),
    **{f"ffn_{part}.weight": (WIDTH, WIDTH) for part in ("gate", "up", "down")},
}
_ATTENTION = {
    "attn_q.weight": (2 * WIDTH, WIDTH),
    **{f"attn_{part}.weight": (WIDTH, WIDTH) for part in ("k", "v", "output")},
    **{f"attn_{part}_norm.weight": (WIDTH // HEADS,) for part in "qk"},
}
_RECURRENT = {
    "attn_qkv.weight": (3 * WIDTH, WIDTH),
    "attn_gate.weight": (WIDTH, WIDTH),
    "ssm_conv1d.weight": (3 * WIDTH, 4),
    "ssm_dt.bias": (HEADS,),
    "ssm_a": (HEADS,),
    "ssm_beta.weight": (HEADS, WIDTH),
    "ssm_alpha.weight": (HEADS, WIDTH),
    "ssm_norm.weight": (WIDTH // HEADS,),
    "ssm_out.weight": (WIDTH, WIDTH),
}


def write_hybrid(path, template=PLAIN):
    writer = gguf.GGUFWriter(path, "qwen35")
    _describe(writer)
    writer.add_chat_template(template)
    shapes = {"token_embd.weight": (VOCABULARY, WIDTH), "output_norm.weight": (WIDTH,)}
    for layer in range(LAYERS):
        own = _SHARED | (_ATTENTION if layer == LAYERS - 1 else _RECURRENT)
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in own.items()}
    chance = numpy.random.default_rng(0)
    for name, shape in shapes.items():
        values = chance.normal(0, 0.3, shape) if len(shape) > 1 else numpy.ones(shape)
        # A slow decay, so that a wrong state still shows many tokens later.
        values *= -0.01 if name.endswith("ssm_a") else 1
        writer.add_tensor(name, values.astype(numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _describe(writer):
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(HEADS)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_rope_dimension_count(WIDTH // HEADS)
    writer.add_rope_dimension_sections([6, 5, 5, 0])
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_inner_size(WIDTH)
    writer.add_ssm_state_size(WIDTH // HEADS)
    writer.add_ssm_time_step_rank(HEADS)
    writer.add_ssm_group_count(HEADS)
    add_tokenizer(writer, VOCABULARY)


def add_tokenizer(writer, size):
    tokens = [*bytes_to_unicode().values(), "<|im_end|>", "ab"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens + [f"w{n}" for n in range(len(tokens), size)])
    writer.add_token_merges(["a b"])
    writer.add_bos_token_id(256)
    writer.add_eos_token_id(256)
