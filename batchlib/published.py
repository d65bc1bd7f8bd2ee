"""GPU timings that others have published, in milliseconds. None was measured by this project.

ResNet-50 (means) and BERT (medians) are from the READMEs of PyTorch's ResNet-50 v1.5 and TensorFlow's BERT in
NVIDIA/DeepLearningExamples at commit 729963d. Llama's are medians of Pratyush Patel's measurements for Splitwise
(Mutinifni/splitwise-sim, MIT licence): Llama-2-70B on 8 H100s, 512-token prompts, 128 output tokens.
"""

from batchlib.cost import TableCost

__all__ = ["BERT_BASE_T4", "LLAMA_70B_DECODE_H100", "LLAMA_70B_PREFILL_H100", "RESNET_50_V100"]


def _doubling(*times_ms: float) -> dict[int, float]:
    return {2**power: time_ms for power, time_ms in enumerate(times_ms)}


RESNET_50_V100 = TableCost(_doubling(10.37, 10.24, 10.46, 11.5, 16.07, 29.37, 55.4, 109.26, 214.48))  # FP32
BERT_BASE_T4 = TableCost(  # FP16
    {(size, 128): time_ms for size, time_ms in _doubling(10.93, 13.65, 18.68, 27.77).items()}
    | {(size, 384): time_ms for size, time_ms in _doubling(16.6, 24.26, 41.02, 74.98).items()}
)
LLAMA_70B_DECODE_H100 = TableCost(_doubling(29.76, 30.26, 31.79, 32.5, 34.17, 38.62, 50.16))
LLAMA_70B_PREFILL_H100 = TableCost(_doubling(53.39, 76.89, 132.64, 371.63, 811.93, 1551.73, 2936.33))
