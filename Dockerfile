# docker build -t eraselora . && docker run --gpus all -e HF_TOKEN -p 127.0.0.1:7860:7860 eraselora
# Without --gpus it runs the cpu profile. A volume at /home/user keeps the models and the share links.
# Its torch is built for CUDA 13, which needs an NVIDIA driver of version 580 or later.
FROM python:3.14-slim

WORKDIR /src
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY docs/claims.md docs/
COPY assets assets
COPY eraselora eraselora
RUN pip install --no-cache-dir --no-deps . && useradd --create-home user

USER user
WORKDIR /home/user
EXPOSE 7860
CMD ["eraselora", "app", "--host", "0.0.0.0"]
