"""The outline's model runner."""

CODE = """
    import torch
    import torch.nn.functional as F
    from vllm.distributed.kv_transfer.kv_connector.v1.offloading_connector import (
        OffloadingConnectorMetadata,
    )
    from vllm.v1.core.sched.output import NewRequestData
    from vllm.v1.kv_cache_interface import FullAttentionSpec, KVCacheGroupSpec
    from vllm.v1.outputs import ModelRunnerOutput
    from vllm.v1.sample.logits_processor import build_logitsprocs
    from vllm.v1.sample.rejection_sampler import RejectionSampler
    from vllm.v1.sample.sampler import Sampler
    from vllm.v1.worker.kv_connector_model_runner_mixin import KVConnectorModelRunnerMixin
    from vllm_gaudi.extension.runtime import finalize_config


    def _init_mamba_split_weights(model): ...


    def maybe_set_chunked_attention_layers(runner): ...


    def maybe_set_mamba_kv_cache_groups_ids(model): ...


    def apply_model_specific_patches(runner):
        maybe_set_chunked_attention_layers(runner)
        _init_mamba_split_weights(runner.model)
        from vllm_gaudi.models.llama4 import is_hpu_llama4_model, patch
        from vllm_gaudi.models.qwen3_next import apply_hpu_qwen3_residual_fix

        if is_hpu_llama4_model(runner.model):
            patch(runner.model)
        if runner.is_qwen:
            apply_hpu_qwen3_residual_fix(runner.model)


    class HPUModelRunner(KVConnectorModelRunnerMixin):
        def __init__(self, config):
            finalize_config()
            self.sampler = Sampler()
            self.rejection_sampler = RejectionSampler(self.sampler)
            self.input_batch = InputBatch(8, logitsprocs=build_logitsprocs(config))
            self.groups = [KVCacheGroupSpec([], FullAttentionSpec())]
            self.is_linear = config.hf_config.model_type != "granitemoehybrid"
            if config.drafts.use_eagle():
                from vllm_gaudi.v1.spec_decode.hpu_eagle import HpuEagleProposer

                self.drafter = HpuEagleProposer(config, self)

        def load_model(self):
            self.model = get_model(self.config)
            apply_model_specific_patches(self)
            self.model.set_aux_hidden_state_layers(USUAL)

        def reload_weights(self): ...

        def _form_prefill_batch(self, blocks, count):
            if self.has_window and self._get_model_type() == "gemma4":
                seen = self.sliding_window // self.attn_block_size + 1
            if self.has_window and self._get_model_type() == "gemma4" and count > 0:
                return blocks[-seen:]

        def _get_model_mm_inputs(self): ...

        def _align_and_pad_mrope_positions(self): ...

        def _get_prompts_and_decodes(self, work):
            if isinstance(work.kv_connector_metadata, OffloadingConnectorMetadata):
                return as_decodes(work)
            return work.kv_connector_metadata.requests

        def initialize_kv_cache(self, plan):
            maybe_set_mamba_kv_cache_groups_ids(self.model)
            kinds = ["mamba", "gdn_attention", "linear_attention"]
            if self.use_prefix_caching:
                self.ranges = []
            if self.is_compact:
                logger.warning("Compact GDN mode does not support prefix caching.")
            for name in shared.shared_by:
                tensors[name] = tuple(parts)
            self.sizes = prepare_kernel_block_sizes(plan, self.groups)
            self.mover = OnlineDefragmenter(self.kv_caches, self.block_size)

        def run_defragmenter(self, tables):
            self.mover.update(flatten(tables))

        def _blocks_of_a_chunk(self):
            return self.config.text_config.attention_chunk_size // self.block_size

        def _maybe_compile(self):
            self.sampler = self._compile(self.sampler)

        def warmup_model(self):
            self.bucketing_manager.generate_decode_buckets()
            self.dummy = NewRequestData(req_id="0")
            torch.compiler.set_stance(skip_guard_eval_unsafe=True)

        def warmup_sampler(self): ...

        def _execute_dummy_scenario(self): ...

        def _update_states(self, work):
            staying = work.num_scheduled_tokens.keys()
            self.remove(self.input_batch.req_ids - staying)
            for new in work.scheduled_new_reqs:
                self.requests[new.id] = CachedRequestState(new.id, output_token_ids=[])
            for id in work.known:
                if id in getattr(work.known, "resumed_req_ids", set()):
                    self.replace_blocks(id)
                else:
                    self.append_blocks(id)

        def _can_merge_prefill_contents(self, batch, prompt):
            return self.fits(batch, prompt)

        def _create_decode_input_data(self, table, own, rows):
            self._prepare_input_ids(None)
            axes: list[list[int]] = [[] for _ in range(3)]
            if self.uses_mrope:
                fill(axes)
            tokens = torch.zeros(rows, dtype=torch.int32, device="cpu")
            seen = []
            for i, n in enumerate(self.block_counts):
                mine = table[i, :n].tolist()
                assert mine
                seen.extend([mine] * rows)
            slots = own * self.block_size + self.offsets
            most = self.sliding_window // self.block_size
            kind = self._get_model_type()
            if kind is not None and kind in SPECIAL:
                most += 1
            near = [blocks[-most:] for blocks in seen]
            return self.get_habana_paged_attn_buffers(near, slots.tolist(), rows)

        def set_active_loras(self, wanted, mapping):
            self.lora_manager.set_active_adapters(wanted, mapping)

        def create_lora_mask(self): ...

        def _configure_lora(self): ...

        def _prepare_inputs_for_pooling(self, work): ...

        def _get_prompt_logprobs_dict(self, kept, work): ...

        def _run_sampling(self, logits):
            return self.sampler(logits)

        def execute_model(self, work, is_warm_up):
            changed = self._update_states(work)
            if not work.total_num_scheduled_tokens:
                if not has_kv_transfer_group() or is_warm_up:
                    return NOTHING
                return self.kv_connector_no_forward(work)
            if self.is_pooling_model:
                prompts = self._prepare_inputs_for_pooling(work)
                return ModelRunnerOutput(pooler_output=self.model(prompts))
            self.batch_changed = changed

        def sample_tokens(self, grammar, decoded, decoding, drafts):
            work = self.scheduler_output
            changed = self.batch_changed
            kinds = self._get_prompts_and_decodes(work)
            parts = []
            kept = {}
            if grammar is not None:
                self.use_structured_output = True
            for at, (ids, chunk, finishing) in enumerate(self.prefills):
                embedded, more = self._get_model_mm_inputs(chunk, 1, work, ids)
                mask, for_head = self._configure_lora(chunk, self.requests, ids, True)
                hidden, rows = self.forward(chunk, mask)
                for row, id in enumerate(ids):
                    if id in self.input_batch.num_prompt_logprobs:
                        kept[id] = hidden[row]
                out, metadata = self._run_sampling(changed, rows, ids, 1, finishing)
                parts.append((ids, out.logprobs_tensors))
            mask, for_head = self._configure_lora(decoded.token_ids, self.requests, decoding, False)
            rows = self._execute_model_generic(decoded.token_ids, mask, warmup_mode=False)
            if self.use_structured_output:
                self.apply_grammar_bitmask(rows)
            else:
                out, metadata = self._run_sampling(
                    changed, rows if drafts is None else rows[drafts.bonus_logits_indices], ids, 1
                )
                out = self.rejection_sampler(drafts, None, rows, metadata)
                sampled = out.sampled_token_ids
                accepted = self.rejection_sampler.parse_output(sampled, 9)
                if isinstance(accepted, tuple):
                    accepted = accepted[0]
            self.propose_draft_token_ids(work, accepted, metadata, hidden)
            if has_kv_transfer_group():
                get_kv_transfer_group().clear_connector_metadata()
            sent, received = self.get_finished_kv_transfers(work)
            self.done = KVConnectorOutput(finished_sending=sent, finished_recving=received)
            scores = self._get_prompt_logprobs_dict(kept, work)
            return ModelRunnerOutput(scores, logprobs=self._build_logprobs_output(parts, 1))

        def propose_draft_token_ids(self, work, tokens, metadata, hidden):
            if self.is_ngram:
                return self.propose_ngram_draft_token_ids(tokens)
            elif self.speculative_config.use_eagle():
                return self.propose_eagle_decode(hidden)

        def propose_eagle_decode(self, hidden):
            if self.use_aux_hidden_state_outputs:
                return hidden[1]

        def propose_ngram_draft_token_ids(self, drafts):
            for i in range(len(drafts)):
                if len(drafts[i]) == 0:
                    drafts[i] = [-1]
            return drafts


    class HpuKVConnectorModelRunnerMixin:
        def get_finished_kv_transfers(work): ...

        def maybe_wait_for_kv_save(): ...


    class HPUAttentionMetadataProcessor:
        def _set_block_mapping(self, metadata, usage, slots, is_window):
            if is_window:
                usage = metadata.window_block_usage
            return slots >= usage.unsqueeze(-1)

        def _set_attn_bias_for_sliding_window(self, cached, window, length):
            return cached - window + torch.arange(length) - 1

        def _set_attn_bias_for_chunked_attention(self, step):
            size = self.model.hf_config.text_config.attention_chunk_size
            if self.prefill_use_fusedsdpa and step.block_list is not None:
                return with_context(size)
"""
