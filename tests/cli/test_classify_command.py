"""``mfode classify``, from files to verdicts."""

import json

import numpy as np
import pytest

import mfode
from mfode.base.reading import parse_matrix
from mfode.cli.app import run


@pytest.fixture
def classify(tmp_path, capsys):
    def classify(table, receiver=None, *options):
        (tmp_path / "table").write_text(table)
        arguments = ["classify", str(tmp_path / "table"), *options]
        if receiver is not None:
            (tmp_path / "receiver").write_text(receiver)
            arguments += ["--receiver", str(tmp_path / "receiver")]
        exit_code = run(arguments)
        output = capsys.readouterr()
        if "--json" in options:
            assert (exit_code, output.err) == (0, "")
            return json.loads(output.out)
        return exit_code, output.out, output.err

    return classify


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("50,0\n0,50", ("2", True, True, True)),
        ("30,0\n0,70", ("2", False, True, False)),
        ("1/4 1/4\n1/4 1/4", ("1", True, True, False)),
        ("[[1, 1], [0, 1]]", ("5/4", False, False, False)),
        ("Run 7\n;a;b;c\nx;0,167;0,333;0\ny;0;0;0,25\nz;0;0;0,25", (2, True, True, True)),
    ],
)
def test_point_or_count_table_gives_expected_verdicts(classify, table, expected):
    result = classify(table, None, "--json")
    assert tuple(result[key] for key in ("H", "in_gamma", "in_lambda", "stable")) == expected


def test_prior_and_tolerance_options_are_applied(classify):
    assert classify("9,0\n0,1", None, "--json", "--prior", "0.9,0.1")["in_gamma"]
    assert classify("0.501,0\n0,0.499", None, "--json", "--tolerance", "0.01")["in_gamma"]


def test_receiver_is_matched_to_sender_by_name(classify):
    sender = ",caw,hiss\nhawk,1,0\nsnake,0,1"
    result = classify(sender, ",hawk,snake\nhiss,0,1\ncaw,1,0", "--json")
    assert (result["evolutionarily_stable"], result["payoff"], result["H"]) == (True, "2", "2")
    result = classify(sender, "0,1\n1,0", "--json")
    assert result["better_reply"]["P"] == [["0", "1"], ["0", "1"]]
    assert "State hawk sends signal caw" in result["reason"]
    assert result["point"] is result["stable"] is None


def test_rounded_probabilities_report_their_tolerance(classify):
    thirds = "0.333\t0.333\t0.333\n" * 3
    exit_code, output, _ = classify(thirds, thirds)
    assert exit_code == 0
    assert "within 0.0009" in output and "Invader" in output


@pytest.mark.parametrize(
    ("table", "receiver", "cause"),
    [
        ("1,x\n0,1", None, "line 1"),
        ("1,-1\n0,1", None, "negative"),
        ("1,0,0\n0,1,0", "1,0\n0,1", "3×2"),
        (",a,b\nx,1,0\ny,0,1", ",a,b\nx,1,0\ny,0,1", "needs transposing"),
        (",a,b\nx,1,0\ny,0,1", ",x,y\nb,1,0\naa,0,1", "do not all match"),
        ("Signal,x,y\na,1,0\nb,0,1", "State,a,b\nx,1,0\ny,0,1", "P needs transposing"),
        (
            "State\ta\tb\tc\nhawk\t50%\t50%\t\nsnake\t\t\t100%",
            None,
            "line 3: a number is missing under 'a'",
        ),
        (",a,b\nx,1,0\ny,,1", None, "line 3: a number is missing under 'a'"),
    ],
)
def test_invalid_file_prints_one_line_error(classify, table, receiver, cause):
    exit_code, output, error = classify(table, receiver)
    assert (exit_code, output, error.count("\n")) == (2, "", 1)
    assert cause in error


SENDER = "State,caw,cry,hiss\nhawk,50%,50%,0\nsnake,0,0,100%"
RECEIVER = "Signal,hawk,snake\ncaw,1,0\ncry,0,1\nhiss,0,1"


def test_strategy_without_receiver_prints_hint(classify):
    assert "--receiver" in classify(SENDER)[1]
    assert "--receiver" not in classify("1/2,0\n0,1/2")[1]
    assert "--receiver" not in classify(SENDER, RECEIVER)[1]


def test_parsed_tables_retain_labels_and_share_tolerance():
    P, Q = parse_matrix(SENDER), parse_matrix(RECEIVER)
    point_result, strategy_result = mfode.classify(P), mfode.classify_strategy(P, Q)
    assert point_result.game == strategy_result.game == mfode.Game(*P.labels)
    assert point_result.tolerance == strategy_result.tolerance == 0
    assert ["hawk", "1", "0", "0"] in [line.split() for line in str(strategy_result).splitlines()]


def test_bool_of_classification_raises_type_error():
    P, Q = parse_matrix(SENDER), parse_matrix(RECEIVER)
    for result in (mfode.classify(P), mfode.classify_strategy(P, Q)):
        with pytest.raises(TypeError, match="several verdicts"):
            bool(result)


def test_log_with_custom_titles_requires_columns_option(classify):
    log = "round\ttime\tmeaning\tword\r\n" + "".join(
        f"{k}\t2026-05-01 09:00:0{k}\t{pair}\r\n"
        for k, pair in enumerate(["day\tla", "night\tmu"] * 2, 1)
    )
    exit_code, _, error = classify(log)
    assert exit_code == 2 and "log of rounds" in error and "--columns" in error
    result = classify(log, None, "--json", "--columns", "meaning,word")
    assert (result["H"], result["stable"]) == ("2", True)
    output = classify(log, None, "--columns", "meaning,word", "--signals", "mu,la,zo")[1]
    assert "2×3" in output


def test_labelled_graphs_are_counted_when_classes_exceed_limit(tmp_path, capsys):
    # With a greater reward on the diagonal, the classes of this size exceed their limit.
    reward = 1 + np.eye(6, dtype=int)
    np.save(tmp_path / "reward.npy", reward)
    options = ["--stable", "--count", "--json", "--reward", str(tmp_path / "reward.npy")]
    assert run(["equilibria", "6x6", *options]) == 0
    counts = json.loads(capsys.readouterr().out)
    graphs = mfode.stable_graphs(mfode.Game(6, 6, reward=reward))
    assert (counts["classes"], counts["labelled"]) == (None, graphs.count)


@pytest.mark.parametrize("title", ["uses", "size", "proportion", "trials"])
def test_ambiguous_count_column_is_rejected_with_valid_remedy(classify, title):
    rows = [f"{block},{row}" for block in "12" for row in ("a,x,50", "a,y,0", "b,x,0", "b,y,50")]
    table = "\n".join([f"block,state,signal,{title}", *rows])
    exit_code, _, error = classify(table)
    assert exit_code == 2 and f"--columns state,signal,{title};" in error
    result = classify(table, None, "--json", "--columns", f"state,signal,{title}")
    assert (result["H"], result["skipped"]["notes"]) == ("2", ["the column 'block'"])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('state,signal,note\na,x,\nb,y,\na,y,"unsure\nb,x,\n', "line 4 has a malformed quote"),
        ('state,signal,note\na,x,"\nb,y,\na,y,"\nb,x,\n', "line 2 has a malformed quote"),
        ("0,1,2\n20,0,0\n0,20,0\n0,0,20", "line 1 may be a header"),
        ("state,x,y\na,1.0,0.0\nb,0.0,1.0\nAll,0.5,0.5", "'All' may hold totals"),
        ("state,x,y,All\na,3,1,4\nb,0,2,2", "'All' may hold totals"),
        ("1,1\n2,2\n3,3\n1,1\n3,3\n2,2", "log of rounds"),
        ("1,1\n2,1\n1,1\n2,1", "log of rounds"),
    ],
)
def test_ambiguous_file_is_rejected(classify, table, cause):
    exit_code, _, error = classify(table)
    assert exit_code == 2 and cause in error


def test_label_all_is_kept_if_it_cannot_be_margin(classify):
    result = classify("state,None,Some,All\nNone,9,0,0\nSome,0,9,0\nAll,0,0,9", None, "--json")
    assert (result["H"], result["skipped"]["notes"]) == ("3", [])


def test_unplayed_rounds_are_skipped_and_counted(classify, tmp_path):
    log = "pair,state,signal\nA,1.0,x\nA,2.0,y\nA,,\nB,1,x\nB,2,y\nB,3,NA"
    assert "Skipped: 2 rows without a state or signal (first at line 4)" in classify(log)[1]
    assert "Skipped: 2 rows" in classify(log, None, "--each", "pair")[1]
    result = classify(log, None, "--json")
    assert (result["H"], result["skipped"]["round_count"]) == ("2", 2)
    assert classify(log, None, "--json", "--each", "pair")["skipped"]["round_count"] == 2
    assert mfode.classify(tmp_path / "table").skipped.round_count == 2
    assert "line 8: the pair is missing" in classify(log + "\n,1,x", None, "--each", "pair")[2]


def test_skipped_column_of_option_file_is_reported(classify, tmp_path):
    (tmp_path / "reward").write_text("state,signal,reward,cost\na,x,1,5\nb,x,2,6")
    exit_code, _, error = classify("state,x\na,1\nb,1", None, "--reward", str(tmp_path / "reward"))
    assert (exit_code, error) == (
        0,
        "mfode: warning: in the reward table, skipped the column 'cost'\n",
    )


def test_model_files_are_matched_to_each_other_by_label(classify):
    sender = ",caw,hiss\nhawk,1,0\nsnake,0,1"
    for receiver in (",hawk,snake\nhiss,0,1\ncaw,1,0", ",snake,hawk\ncaw,0,1\nhiss,1,0"):
        result = classify(sender, receiver, "--json", "--model", "2x2")
        assert (result["nash"], result["H"]) == (True, "1")
    exit_code, _, error = classify(sender, ",snakes,hawks\ncaw,0,1\nhiss,1,0", "--model", "2x2")
    assert exit_code == 2 and "'snakes' is not among" in error


def test_model_takes_names_from_log(classify):
    log = "state,signal,act\nsun,la,rain\nrain,mu,sun"
    assert classify(log, None, "--json", "--model", "2x2")["each"][0]["payoff"] == "0"


def test_model_with_shared_table_takes_one_labelled_file(run_command, tmp_path):
    (tmp_path / "lexicon.py").write_text(
        "from tests.equilibrium.general.shared_models import make_lexicon_model\n"
        "model = make_lexicon_model(2, 3)\n"
    )
    (tmp_path / "x.csv").write_text(",hoot,bark,hiss\neagle,0,3,1\nsnake,5,0,0\n")
    exit_code, output, _ = run_command("classify x.csv --model lexicon.py --json")
    document = json.loads(output)
    assert (exit_code, document["stability"], document["is_numerical"]) == (0, "stable", True)
    assert document["x"]["lexicon"][0] == pytest.approx([0, 3 / 4, 1 / 4])
    assert document["payoffs"] == {"signal": pytest.approx(1), "act": pytest.approx(1)}
    assert len(document["exponents"]) == 3
    assert "a file for each of lexicon" in run_command("classify x.csv x.csv --model lexicon.py")[2]
