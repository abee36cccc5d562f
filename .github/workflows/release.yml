name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest system that builds it sets the oldest that runs it.
          - { platform: linux, runner: ubuntu-22.04 }
          - { platform: windows, runner: windows-latest }
          - { platform: macos, runner: macos-latest }
    runs-on: ${{ matrix.runner }}
    env:
      HAS_CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE != '' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup default 1.95.0

      - name: Install NSIS, with its 64-bit parts
        if: matrix.platform == 'windows'
        run: |
          /c/msys64/usr/bin/pacman --sync --noconfirm mingw-w64-x86_64-nsis mingw-w64-x86_64-gcc
          cygpath --windows /c/msys64/mingw64/bin >> "$GITHUB_PATH"

      - name: Put the Developer ID in a keychain
        if: matrix.platform == 'macos' && env.HAS_CERTIFICATE == 'true'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          CERTIFICATE_PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
          APPLE_ID: ${{ secrets.APPLE_ID }}
          APPLE_TEAM: ${{ secrets.APPLE_TEAM }}
          APPLE_PASSWORD: ${{ secrets.APPLE_PASSWORD }}
        run: |
          password=$(openssl rand -hex 16)
          base64 --decode <<< "$CERTIFICATE" > "$RUNNER_TEMP/certificate.p12"
          security create-keychain -p "$password" release.keychain
          security set-keychain-settings release.keychain
          security default-keychain -s release.keychain
          security list-keychains -d user -s release.keychain
          security unlock-keychain -p "$password" release.keychain
          security import "$RUNNER_TEMP/certificate.p12" -P "$CERTIFICATE_PASSWORD" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -s -k "$password" release.keychain > /dev/null
          xcrun notarytool store-credentials release --apple-id "$APPLE_ID" --team-id "$APPLE_TEAM" --password "$APPLE_PASSWORD"
          printf '%s\n' 'MACOS_IDENTITY=Developer ID Application' MACOS_NOTARY_PROFILE=release >> "$GITHUB_ENV"

      - run: ./dev package ${{ matrix.platform }}
      - if: matrix.platform == 'linux'
        run: packaging/linux/check-tarball.sh
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/

  draft:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- * > "$RUNNER_TEMP/SHA256SUMS"
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --notes "" ./* "$RUNNER_TEMP/SHA256SUMS"
        env:
          GH_TOKEN: ${{ github.token }}
