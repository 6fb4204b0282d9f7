#!/usr/bin/env bash
# Makes a test framework run only the cases of one shard or retry, without a change to the test's script.
#
# usage: runner.sh gtest PROGRAM [ARGUMENT...]    Runs in place of a GoogleTest program.
#        runner.sh ctest [ARGUMENT...]            Runs in place of ctest.
#        runner.sh select CALL                    Selects cases for the pytest plugin.
#
# The worker puts this file into a folder with `shard` (the job's index and the number of shards), `plan` (a shard's
# index and a case on each line) and `passed` (the cases that a retry skips). A case is its suite, a tab and its name.
# Each call of the framework gets a folder under calls/, with the lists `listed`, `selected` and `carried`, and with
# report.xml. The worker reads those after the test.
set -euo pipefail

folder=$(dirname "${BASH_SOURCE[0]}")

# Divides the cases in CALL/listed. This shard runs those in CALL/selected, and skips those in CALL/carried.
select_cases() {
  local call=$1 shard shards other
  read -r shard shards <"$folder/shard"
  : >"$call/selected"
  : >"$call/carried"
  # A case that is listed twice is skipped only as often as it has passed.
  for other in "$folder"/calls/*/finished; do
    if [[ -f $other ]]; then
      cat "${other%finished}carried"
    fi
  done >"$call/carried-before"
  # The shards take turns at the cases that the plan lacks. The first turn depends on the list, so that many short
  # lists do not all start with the same shard.
  LC_ALL=C sort "$call/listed" | CALL=$call LC_ALL=C awk -v shard="$shard" -v shards="$shards" \
    -v turn="$(cksum < <(LC_ALL=C sort "$call/listed") | cut -d ' ' -f 1)" '
      part == "plan" { tab = index($0, "\t"); planned[substr($0, tab + 1)] = substr($0, 1, tab - 1) + 0; next }
      part == "passed" { passes[$0]++; next }
      part == "before" { passes[$0]--; next }
      (($0 in planned) ? planned[$0] : turn++ % shards) == shard {
        print > (ENVIRON["CALL"] (passes[$0]-- > 0 ? "/carried" : "/selected"))
      }' part=plan "$folder/plan" part=passed "$folder/passed" part=before "$call/carried-before" part=listed -
}

# Copies the report to where the test's own arguments asked for it, and exits.
finish() {
  local call=$1 status=$2 own_report=$3
  if [[ -n $own_report && -f $call/report.xml ]]; then
    mkdir -p "$(dirname "$own_report")"
    cp "$call/report.xml" "$own_report"
  fi
  : >"$call/finished"
  exit "$status"
}

run_gtest() {
  local program=$1 output=${GTEST_OUTPUT:-} own_report='' argument call status=0
  shift
  for argument in "$@"; do
    case $argument in
      --gtest_list_tests | --gtest_internal_* | --gtest_help | --help | -h) exec "$program" "$@" ;;
      --gtest_output=*) output=${argument#*=} ;;
    esac
  done
  case $output in
    xml) own_report=test_detail.xml ;;
    xml:*/) own_report=${output#xml:}$(basename "$program" .real | cut -c 2-).xml ;;
    xml:*) own_report=${output#xml:} ;;
  esac

  call=$(mktemp -d "$folder/calls/XXXXXX")
  if ! "$program" "$@" --gtest_list_tests --gtest_output= >"$call/output" </dev/null; then
    cat "$call/output"
    echo "gpumatrix: the program could not list its cases" >&2
    exit 1
  fi
  LC_ALL=C awk '/^[^ ]+\.( +#.*)?$/ { suite = substr($1, 1, length($1) - 1); next }
                /^  [^ ]+( +#.*)?$/ && suite != "" { print suite "\t" $1 }' "$call/output" >"$call/listed"
  select_cases "$call"
  if [[ -s $call/selected ]]; then
    echo "--gtest_filter=$(tr '\t\n' '.:' <"$call/selected")" >"$call/flags"
    "$program" "$@" "--gtest_flagfile=$call/flags" "--gtest_output=xml:$call/report.xml" || status=$?
  fi
  finish "$call" "$status" "$own_report"
}

run_ctest() {
  local own_report='' test_folder=. previous='' has_numbers='' argument call status=0 listing=() selection=()
  # Take this script's wrapper off the PATH, so that `ctest` is the real program from here on.
  PATH=${PATH//"$folder/bin:"/}
  for argument in "$@"; do
    case $argument in
      -N | --show-only* | --version | --help* | -h | --print-labels | --list-presets | --build-and-test | -S | --script)
        exec ctest "$@"
        ;;
      -I | --tests-information | -U | --union | --rerun-failed) has_numbers=$argument ;;
    esac
    case $previous in
      --output-junit) own_report=$argument ;;
      --test-dir) test_folder=$argument ;;
    esac
    if [[ $argument != -Q && $argument != --quiet ]]; then
      listing+=("$argument")
    fi
    previous=$argument
  done
  if [[ -n $own_report && $own_report != /* ]]; then
    own_report=$test_folder/$own_report
  fi

  call=$(mktemp -d "$folder/calls/XXXXXX")
  # -FA leaves out the fixtures that ctest would add, so that the list is the one whose positions -I selects.
  ctest ${listing[@]+"${listing[@]}"} -N -FA '.*' >"$call/output"
  sed -n -e 's/ (Disabled)$//' -e 's/^ *Test  *#[0-9]*: \(.*\)$/\1\t\1/p' "$call/output" >"$call/listed"
  select_cases "$call"
  if (($(wc -l <"$call/selected") < $(wc -l <"$call/listed"))); then
    if [[ -n $has_numbers ]]; then
      echo "gpumatrix: ctest's $has_numbers cannot be used with 'shards' or 'retries'; select tests with -R or -L" >&2
      exit 1
    fi
    if [[ ! -s $call/selected ]]; then
      finish "$call" 0 "$own_report"
    fi
    awk 'NR == FNR { wanted[$0]++; next } wanted[$0]-- > 0 { numbers = numbers "," FNR } END { print "0,0,1" numbers }' \
      "$call/selected" "$call/listed" >"$call/numbers"
    selection=(-I "$(<"$call/numbers")")
  fi
  ctest "$@" ${selection[@]+"${selection[@]}"} --output-junit "$call/report.xml" || status=$?
  finish "$call" "$status" "$own_report"
}

case $1 in
  gtest) run_gtest "${@:2}" ;;
  ctest) run_ctest "${@:2}" ;;
  select) select_cases "$2" ;;
esac
