"""The outline's layers and models."""

from forge_transforms.hpu.recipes import ATTENTION, MIXER, OPERATORS, ROTARY
from forge_transforms.hpu.rules.tags import NEW_IN_THE_TAG

FILES = {
    ATTENTION.path: """
        def _set_fetch_by_id(cache, is_wanted): ...


        class HPUAttentionImpl:
            def __init__(self, logits_soft_cap):
                self.prefill_impl = chosen

            def common_attention_args(self):
                return {"product": self.matmul_qk}

            def forward(self, asked, keys, values):
                asked = asked.view(rows, length, -1)
                keys = keys.view(-1, self.num_kv_heads, self.head_size)
                all_keys = self.k_cache(keys)
                all_values = self.v_cache(values, slots)


        class HPUMLAImpl:
            def forward_mha(self, blocks):
                context = self.latent_cache_k.fetch_from_cache(blocks)

            def forward_mqa(self, asked):
                answer = HPUPagedAttention.forward_decode(asked)

            def process_weights_after_loading(self, dtype):
                split(self.weight)
    """,
    "vllm_gaudi/attention/oot_mla.py": """
        class HPUMLAAttention(Base):
            def forward(self, asked): ...

            def forward_impl(self, asked): ...


        class HPUMultiHeadLatentAttentionWrapper(Wrapper):
            def __init__(self):
                self.inner = HPUMLAAttention()
    """,
    OPERATORS.path: """
        def pipelined_pa(scores, extra, owners, table):
            top = scores.amax()
            if extra is not None:
                top = torch.maximum(top, extra)
            if get_config().fused_block_softmax:
                return fused(scores)
            best = grouped_max(top, count, owners)
            sums = block2batch(scores, table, product)
    """,
    ROTARY.path: """
        class Rope:
            def forward_oot(self, positions, asked, keys):
                count = positions.shape[0] * positions.shape[1]
                return "turned " + asked, "turned " + keys
    """,
    MIXER.path: """
        from vllm_gaudi.ops.granite_causal_conv1d import granite_causal_conv1d_fn


        class HPUMambaMixer2(Base):
            def __init__(self): ...

            def _init_split_weights(self): ...

            def forward(self, hidden, factors):
                gate, rest = factors[:width], factors[width:]
                if get_forward_context().attn_metadata.is_prompt:
                    hidden = hidden.view(1, -1, width)
                else:
                    hidden = hidden.view(-1, 1, width)
                return hidden

            def scan(self, step):
                caches = self.cache_config.enable_prefix_caching
                if caches and step.is_prompt:
                    blocks = step.range
                else:
                    blocks = None
                granite_causal_conv1d_fn(step, enable_prefix_caching=caches)
                if caches:
                    store_each_block()
                else:
                    store_the_last()
    """,
    "vllm_gaudi/ops/hpu_gdn_pytorch.py": "",
    "vllm_gaudi/ops/hpu_awq.py": "",
    "vllm_gaudi/ops/hpu_gptq.py": "",
    "vllm_gaudi/ops/hpu_mm_encoder_attention.py": """
        class HpuMMEncoderAttention(Base):
            def _forward_sdpa(self, query, key, value, cu_seqlens):
                rows, length = query.size()[:2]
    """,
    "vllm_gaudi/models/qwen2_5_vl.py": """
        class HPUQwen2_5_VLProcessingInfo(Base):
            def get_hf_processor(self): ...
    """,
    NEW_IN_THE_TAG: "",
    "vllm_gaudi/models/qwen3_5.py": """
        import vllm.model_executor.models.qwen3_5


        class HPUGatedDeltaNetAttention(Base):
            def forward(self): ...


        vllm.model_executor.models.qwen3_5.Linear = HPUGatedDeltaNetAttention
    """,
    "vllm_gaudi/models/minimax_m2.py": """
        class Mini:
            def mapping(self):
                return Experts.make_expert_params_mapping(self, "w1")
    """,
    "vllm_gaudi/extension/bucketing/common.py": """
        def generate_buckets(sizes, limit, cached=0, room=1):
            steps = [math.ceil(it / 64) * 64 for it in sizes]

            def fits(size):
                is_small = cached <= room and size <= limit
                return is_small

            return [it for it in sizes if fits(it)]
    """,
    "vllm_gaudi/extension/features.py": """
        from vllm_gaudi.extension.config import All, Value


        def get_features():
            return [Value("fsdpa_impl", True, env_var="FUSED")]
    """,
    "vllm_gaudi/patches.py": """
        def _patch_sdpa_attention_forward(module):
            module.sdpa_attention_forward = "the plugin's"
    """,
}
