# On a tag such as v0.1.0: attaches the wheel, the sdist and images.lock to a release, and pushes the images.
# It needs the variable IMAGE_REGISTRY (host/namespace) and the secrets REGISTRY_USER and REGISTRY_TOKEN.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-22.04  # its glibc is older than that of the images
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: eWaterCycle/setup-apptainer@v2
        with:
          apptainer-version: 1.4.1  # its default is too old for `images build`
      - name: Test, and check that the tag is the version
        run: |
          make test test-wheel
          test "$(.venv/bin/postmoore --version)" = "postmoore, version ${GITHUB_REF_NAME#v}"
          .venv/bin/maturin sdist --out dist
      - name: Build and push the images
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          .venv/bin/postmoore images build
          printenv REGISTRY_TOKEN | apptainer registry login --username "$REGISTRY_USER" --password-stdin "oras://${REGISTRY%%/*}"
          .venv/bin/postmoore images push "oras://$REGISTRY"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/* images/images.lock
