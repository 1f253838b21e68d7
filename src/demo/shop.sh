# Runs the action named by $1. "make" creates the tour's repository in this folder, and "check" gives
# it a .cuebar.toml. The others are the demo agent's scripted edits.
set -e
if ! git --version >/dev/null 2>&1; then
  echo 'the tour needs git, and none was found; install git 2.38 or later' >&2
  exit 1
fi
# shellcheck disable=SC2046 # One name on each line.
unset $(git rev-parse --local-env-vars)
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
cart() {
  cat >cart.py <<END
$1def subtotal(items):
    return sum(item.price * item.count for item in items)


def total(items):
    return $2
END
}
tax='# Tour: press L, then Enter to merge, and Enter to clean up.
TAX = 0.08


'
case $1 in
make)
  git init -q --template= shop
  cd shop
  git symbolic-ref HEAD refs/heads/main
  # The server and the panes keep the user's git config, which a real agent in another repository needs.
  # These settings override it here.
  cat >>.git/config <<'END'
[user]
name = Demo
email = demo@example.com
[core]
hooksPath = /dev/null
excludesFile = /dev/null
attributesFile = /dev/null
autocrlf = false
fsmonitor = false
[commit]
gpgSign = false
[merge]
verifySignatures = false
[maintenance]
auto = false
END
  cart '' 'subtotal(items)'
  cat >test.sh <<'END'
if grep -q TAX cart.py && ! grep -q round cart.py; then
  echo 'test_total: expected 10.79, got 10.7892'
  exit 1
fi
END
  git add .
  git commit -qm 'Add the cart'
  if ! git merge-tree --write-tree main main >/dev/null 2>&1; then
    echo "the tour needs git 2.38 or later, and this is $(git --version)" >&2
    exit 1
  fi
  ;;
check)
  printf '[worktree]\ncheck = "sh test.sh"\n' >.cuebar.toml
  git add .
  git commit -qm 'Have cuebar run the tests'
  ;;
tax)
  cart "$tax" 'subtotal(items) * (1 + TAX)'
  git commit -qam 'Add sales tax'
  ;;
round)
  cart "$tax" 'round(subtotal(items) * (1 + TAX), 2)'
  git commit -qam 'Round the total to cents'
  ;;
esac
