# Runs the action named by $1. "make" creates the demo's repository in this folder, with a task under way
# in a worktree. The others are the demo agent's scripted edits.
set -e
# shellcheck disable=SC2046 # One name on each line.
unset $(git rev-parse --local-env-vars)
git() { command git -c user.name=Demo -c user.email=demo@example.com -c commit.gpgSign=false -c core.hooksPath=/dev/null "$@"; }
case $1 in
make)
  git init -q shop
  cd shop
  git checkout -q -b main
  git config user.name Demo
  git config user.email demo@example.com
  cat >cart.py <<'END'
def subtotal(items):
    return sum(item.price * item.count for item in items)


def total(items):
    return subtotal(items)
END
  cat >test.sh <<'END'
sleep 3
grep -q round cart.py || { echo 'test_total: expected 10.79, got 10.7892'; exit 1; }
END
  cat >.cuebar.toml <<'END'
[[commands]]
name = "Ship"
bar = true
steps = [{ check = "sh test.sh", fix = "Fix these failures:" }, "Commit on {{branch}}."]
END
  git add .
  git commit -qm 'Add the cart'
  git worktree add -q -b feat/tax ../shop.worktrees/feat-tax
  cd ../shop.worktrees/feat-tax
  printf 'TAX = 0.8\n\n\n%s\n' "$(sed 's/return subtotal(items)/& * (1 + TAX)/' cart.py)" >cart.py
  ;;
rate) printf '%s\n' "$(sed 's/= 0.8/= 0.08/' cart.py)" >cart.py ;;
round) printf '%s\n' "$(sed 's/return \(subtotal(items) .*\)/return round(\1, 2)/' cart.py)" >cart.py ;;
commit) git add . && git commit -qm 'Add sales tax' ;;
esac
