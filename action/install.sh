#!/usr/bin/env bash
# The action's first step: gets the ecsdeploy of the action's own version, and puts it on the PATH.
# ACTION_REPOSITORY and ACTION_REF are the two halves of the workflow's "uses".
set -euo pipefail

token=${INPUT_TOKEN:-} private=
unset INPUT_TOKEN

fail() {
  echo "::error::$*"
  exit 1
}

is_version() { [[ $1 =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]]; }

# GitHub fetches an action with git archive, which writes the commit's tag into action/version.
# That gives the release of a ref such as v1, or of a pinned commit.
version=$ACTION_REF
is_version "$version" || version=$(<"$GITHUB_ACTION_PATH/action/version")

case $RUNNER_OS/$RUNNER_ARCH in
  Linux/X64) platform=linux_amd64 ;;
  Linux/ARM64) platform=linux_arm64 ;;
  macOS/X64) platform=darwin_amd64 ;;
  macOS/ARM64) platform=darwin_arm64 ;;
  *) platform= ;;
esac

# get saves a URL as a file in $work, and prints the HTTP status. Further arguments are curl's.
get() {
  curl --silent --show-error --location --retry 2 --max-time 120 --output "$work/$2" --write-out '%{http_code}' "${@:3}" "$1"
}

# ask is get for a path under the repository's releases in GitHub's API. The token goes through
# standard input, where no other process sees it, and curl does not pass it on to another host.
ask() {
  get "$GITHUB_API_URL/repos/$ACTION_REPOSITORY/releases/$1" "$2" --header "Accept: $3" --header @- <<<"Authorization: Bearer $token"
}

# find_private looks for a release that only the token can see. Its files are then fetched through the API.
find_private() {
  local status
  [[ -n $token ]] || return 1
  status=$(ask "tags/$version" release.json application/vnd.github+json) || return 1
  [[ $status == 200 || $status == 404 ]] || echo "::warning::GitHub answered the input token with HTTP $status."
  [[ $status == 200 ]] && private=true
}

# asset_id needs no jq, which a runner may lack. In each asset, the URL comes before the name.
asset_id() {
  tr -d ' \n' <"$work/release.json" | tr ',{' '[\n*]' | awk -F'"' -v name="$1" '
    $2 == "url" && $4 ~ /\/releases\/assets\/[0-9]+$/ { id = $4; sub(/.*\//, "", id) }
    $2 == "name" && $4 == name && found == "" { found = id }
    END { print found }'
}

# fetch saves a file of the release in $work. It returns 1 only if there is no such file.
fetch() {
  local id status
  if [[ -n $private ]]; then
    id=$(asset_id "$1")
    [[ -n $id ]] || return 1
    status=$(ask "assets/$id" "$1" application/octet-stream) || status=000
  else
    status=$(get "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$version/$1" "$1") || status=000
  fi
  case $status in
    200) ;;
    404) return 1 ;;
    *) fail "Could not download $1 of $ACTION_REPOSITORY $version: HTTP $status. Run the job again, or set the input binary." ;;
  esac
}

sha256() {
  if [[ $RUNNER_OS == macOS ]]; then shasum -a 256; else sha256sum; fi
}

# download sets dir to where the release's binary is, or leaves it empty if there is no release.
download() {
  local cached=$RUNNER_TOOL_CACHE/ecsdeploy/$ACTION_REPOSITORY/$version/$platform
  local archive=ecsdeploy_${version#v}_$platform.tar.gz want got
  if [[ -x $cached/ecsdeploy ]]; then
    echo "ecsdeploy $version is in the runner's cache."
    dir=$cached
    return
  fi

  # Beside the cache, so that the last step is a rename and no job sees half a binary.
  mkdir -p "$cached"
  work=$(mktemp -d "$cached.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  fetch checksums.txt || { find_private && fetch checksums.txt; } || return 0
  want=$(awk -v name="$archive" '$2 == name {print $1}' "$work/checksums.txt")
  [[ -n $want ]] || fail "The checksums.txt of $ACTION_REPOSITORY $version does not list $archive. Use another version, or set the input binary."
  fetch "$archive" || fail "The release $version of $ACTION_REPOSITORY has no $archive. Use another version, or set the input binary."
  got=$(sha256 <"$work/$archive" | cut -d' ' -f1)
  [[ $got == "$want" ]] || fail "$archive does not match the release's checksum, so nothing was installed. Its SHA-256 is $got."

  tar -xzf "$work/$archive" -C "$work" ecsdeploy
  mv -f "$work/ecsdeploy" "$cached/"
  echo "Downloaded ecsdeploy $version, and its checksum holds."
  dir=$cached
}

build() {
  local why="${ACTION_REPOSITORY:-This action}${ACTION_REF:+@$ACTION_REF} has no release that this $RUNNER_OS $RUNNER_ARCH runner can download"
  command -v go >/dev/null ||
    fail "$why, and the runner has no Go to build one. Use a release's tag, set the input token for a private repository, add actions/setup-go before this step, or set the input binary."
  echo "::notice::$why, so ecsdeploy is built from source. A release's tag installs faster, with the input token if the repository is private."
  dir=$RUNNER_TEMP/ecsdeploy
  # The job may have set these for its own builds.
  unset GOOS GOARCH GOFLAGS
  GOWORK=off GOTOOLCHAIN=auto go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$dir/" ./cmd/ecsdeploy
}

dir=
if is_version "$version" && [[ -n $ACTION_REPOSITORY && -n $platform ]]; then download; fi
if [[ -z $dir ]]; then build; fi
echo "$dir" >>"$GITHUB_PATH"
echo "binary=$dir/ecsdeploy" >>"$GITHUB_OUTPUT"
