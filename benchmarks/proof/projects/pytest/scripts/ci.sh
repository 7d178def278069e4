set -e
python3 -m compileall -q src
sh scripts/unit.sh
