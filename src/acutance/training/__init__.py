"""Training with torch: recipes, patches, the loop and export. It never imports OpenVINO."""

from acutance.errors import require_extra

require_extra("train", "torch", "onnxscript", "pytorch_optimizer", "matplotlib", "av")
