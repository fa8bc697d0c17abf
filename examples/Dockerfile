# An image for daemonset.yaml. After ./dev package: docker build -f examples/Dockerfile -t NAME build/packed
FROM scratch
COPY hotline /usr/bin/hotline
# To push to an https:// address, put the certificates that you trust beside the program, and add:
# COPY ca-certificates.crt /etc/ssl/certs/
ENTRYPOINT ["/usr/bin/hotline"]
