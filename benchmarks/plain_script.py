"""What a team without saan would run for the whole job, on every post, with each library as it comes.

open_clip's towers, RapidOCR and a sentence encoder, and then the nearest of 10,000 claims and 2,000 pictures.
It confirms no match and joins no stories. Usage: plain_script.py POSTS.parquet.
It prints as plain_loop.py does.
"""

import io
import os
import sys
import time

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import open_clip
import pyarrow.parquet as pq
import torch
from PIL import Image
from rapidocr import RapidOCR
from transformers import AutoModel, AutoTokenizer

from saan.encoders.sentences import CHANNELS, GRANITE


@torch.inference_mode()
def main(path: str) -> None:
    clip, _, preprocess = open_clip.create_model_and_transforms("ViT-B-32-quickgelu", pretrained="openai")
    clip, clip_tokenizer = clip.eval(), open_clip.get_tokenizer("ViT-B-32-quickgelu")
    sentences = AutoModel.from_pretrained(GRANITE.repo, revision=GRANITE.revision, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(GRANITE.repo, revision=GRANITE.revision)
    classifier, claims, known = (
        torch.nn.Linear(1024, 1),
        torch.randn(10_000, CHANNELS),
        torch.randn(2000, 512),
    )
    # Left to itself it takes every core, which is right unless the others are held to fewer.
    ocr = RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": torch.get_num_threads()})
    posts = pq.read_table(path)
    ocr(posts["image"][0].as_py())  # It loads its networks when they are first used.
    start, cpu_start, results = time.perf_counter(), time.process_time(), []
    for batch in posts.to_batches(32):
        files, texts = batch["image"].to_pylist(), batch["text"].to_pylist()
        images = clip.encode_image(torch.stack([preprocess(Image.open(io.BytesIO(file))) for file in files]))
        scores = classifier(torch.cat([images, clip.encode_text(clip_tokenizer(texts))], 1)).sigmoid()
        words = [" ".join([text, *(ocr(file).txts or ())]) for text, file in zip(texts, files, strict=True)]
        tokens = tokenizer(words, padding=True, truncation=True, max_length=128, return_tensors="pt")
        meanings = sentences(**tokens).last_hidden_state[:, 0]
        results.append((scores, (meanings @ claims.T).argmax(1), (images @ known.T).argmax(1)))
    print(time.perf_counter() - start, time.process_time() - cpu_start)


if __name__ == "__main__":
    main(*sys.argv[1:])
