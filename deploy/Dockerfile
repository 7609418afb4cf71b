# The sandbox's dedicated server. From the repository's root: docker build --file deploy/Dockerfile --tag tradelane-sandbox .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package tradelane-sandbox

# It has the C library and the certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/tradelane-sandbox /usr/local/bin/
EXPOSE 7450/udp 7451/tcp
ENTRYPOINT ["/usr/local/bin/tradelane-sandbox"]
CMD ["serve", "--listen", "0.0.0.0:7450"]
