# The last layer of a Python model's image. PARENT already has its packages.
ARG PARENT
FROM ${PARENT}
COPY . /model/
ENTRYPOINT ["python3", "-u", "/model/_entrypoint.py", "/input", "/output"]
