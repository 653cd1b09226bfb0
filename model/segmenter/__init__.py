"""The public `Segmenter` and `Token`, and the engine that runs the steps of segmentation."""
