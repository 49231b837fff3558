# Debian, because Temporal's native library needs glibc.
FROM node:22.22.0-bookworm-slim AS base
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates tini \
  && rm -rf /var/lib/apt/lists/*

FROM base AS helm
ARG TARGETARCH
ARG HELM_ARCHIVE=helm-v4.2.0-linux-${TARGETARCH}.tar.gz
WORKDIR /helm
ADD https://get.helm.sh/${HELM_ARCHIVE} https://get.helm.sh/${HELM_ARCHIVE}.sha256sum ./
RUN sha256sum --check "${HELM_ARCHIVE}.sha256sum" \
  && tar --extract --gzip --strip-components=1 --file "${HELM_ARCHIVE}"

FROM base AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# The build bundles the workflows, so the worker starts without webpack and writes nothing.
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM base
COPY --from=helm /helm/helm /usr/local/bin/helm
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/bin /app/bin
COPY --from=build /app/dist /app/dist
RUN ln -s /app/bin/authloom.js /usr/local/bin/authloom
# Helm keeps its cache under HOME, and /tmp is the only folder that need be writable.
ENV NODE_ENV=production HOME=/tmp
USER 1000:1000
EXPOSE 8080 8081
# tini reaps orphans, and hands a stop to the worker alone, which lets Helm finish.
ENTRYPOINT ["tini", "--", "authloom"]
CMD ["run"]
