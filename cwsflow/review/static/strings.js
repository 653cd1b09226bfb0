// The page's text. Each entry is [English, Chinese], and {name} marks a parameter.

const STRINGS = {
  otherLanguage: ["中文", "English"],
  views: ["Views", "视图"],
  correct: ["Correct", "校正"],
  words: ["New words", "新词"],
  try: ["Try", "试用"],
  decide: ["Decide", "审批"],
  accept: ["Accept", "接受"],
  skip: ["Skip", "跳过"],
  reject: ["Reject", "拒绝"],
  undo: ["Undo", "撤销"],
  hide: ["Hide", "隐藏"],
  confirm: ["Confirm: {action}", "确认{action}"],
  saved: ["Saved:", "已保存："],
  skipped: ["Skipped:", "已跳过："],
  rejected: ["Rejected:", "已拒绝："],
  undone: ["Undone:", "已撤销："],
  progress: ["{count} accepted", "已接受 {count} 条"],
  notSaved: ["“{text}” was not saved: {reason}", "“{text}”未保存：{reason}"],
  failure: ["That did not work: {reason}", "操作失败：{reason}"],
  offline: ["The server does not respond.", "服务器没有响应。"],
  unreadable: ["This file was left out: {reason}", "已略过此文件：{reason}"],

  loading: ["Reading the raw text…", "正在读取生语料…"],
  loadingHelp: ["This takes a few seconds.", "请稍候几秒。"],
  no_model: ["There is no champion yet", "还没有冠军模型"],
  no_modelHelp: [
    "Train one with cwsflow demo, retrain or nightly. This page then continues by itself.",
    "请先用 cwsflow demo、retrain 或 nightly 训练一个模型，完成后本页会自动继续。",
  ],
  no_text: ["There is no raw text yet", "还没有生语料"],
  no_textHelp: [
    "Put your text in the workspace's inbox/raw/, or run cwsflow review PATH.",
    "请把文本放入工作区的 inbox/raw/，或运行 cwsflow review PATH。",
  ],
  ready: ["Nothing is left to review", "已全部处理完毕"],
  readyHelp: [
    "The next nightly run trains on your decisions. New text in inbox/raw/ appears here.",
    "下一次夜间训练会用上这些结果。inbox/raw/ 中的新文本会自动出现在这里。",
  ],
  failed: ["The items could not be prepared", "无法准备待审内容"],
  failedHelp: ["The server tries again by itself.", "服务器会自动重试。"],

  correctTitle: ["Are these the right words?", "这样分词对吗？"],
  correctKeys: [
    "Click a gap or press its key to split or join. ← → and Space also work. " +
      "Skip a span whose ends cut a word.",
    "点击字间空隙或按其下方的键即可切分或合并，也可用 ← → 和空格键。片段两端切断了词时请跳过。",
  ],
  correctTouch: [
    "Tap a gap to split or join. Skip a span whose ends cut a word.",
    "点按字间空隙即可切分或合并。片段两端切断了词时请跳过。",
  ],
  boundaries: ["Word boundaries", "词边界"],
  boundary: ["Boundary between {left} and {right}", "“{left}”与“{right}”之间的边界"],
  uncertain: ["The model is uncertain", "模型不确定"],
  changedString: [
    "The raw text changed how the model segments “{text}”.",
    "生语料改变了模型对“{text}”的切分。",
  ],
  wholeSentence: ["Show the whole sentence", "显示整句"],
  conflictTitle: [
    "Earlier corrections segment this differently. Accepting keeps both.",
    "先前的校正与此不一致。如果接受，两者都会保留。",
  ],
  conflictReason: ["it conflicts with an earlier correction", "与先前的校正不一致"],
  times: ["{count}×", "{count} 次"],
  adopt: ["Use that", "采用"],
  earlierCorrections: ["Earlier corrections", "先前的校正"],
  search: ["Search the corrections", "搜索校正"],
  correctionCount: ["{count} saved · {characters} characters", "{count} 条 · {characters} 字"],
  noCorrections: ["No corrections were found.", "没有找到校正。"],
  moreCorrections: ["Search to see the other {count}.", "其余 {count} 条请通过搜索查看。"],
  withdraw: ["Withdraw", "撤回"],

  wordsTitle: ["Is this one word?", "这是一个词吗？"],
  addWord: ["Add to dictionary", "加入词典"],
  examples: ["Examples", "例句"],
  wordDetails: [
    "{count} times in the sample. The model gives:",
    "样本中出现 {count} 次。模型目前切为：",
  ],
  nextWords: ["Next:", "接下来："],
  wordsHelp: [
    "The next nightly run adds these words to the model. A rejected word never returns.",
    "下一次夜间训练会把加入的词写进模型。被拒绝的词不会再出现。",
  ],

  tryTitle: ["Type a sentence", "输入一句话"],
  working: ["Working…", "处理中…"],
  correctThis: ["Correct this", "校正此句"],
  graphTitle: ["HGNSeg's graph", "HGNSeg 的图"],
  graphDescription: [
    "Parse arcs, word nodes and n-gram nodes of “{text}”",
    "“{text}”的句法弧、词节点和 n 元组节点",
  ],
  noGraph: ["The graph needs a champion of {name}.", "需要有 {name} 的冠军模型才能画图。"],
  download: ["Download SVG", "下载 SVG"],

  noChallenger: ["No version awaits a decision", "没有待审批的版本"],
  noChallengerHelp: [
    "A version appears here when the gate holds it, or when gate.promote is manual.",
    "被门控暂缓的版本会出现在这里；gate.promote 设为 manual 时，通过的版本也会。",
  ],
  challengerTitle: ["Should {version} be the champion?", "要把 {version} 晋升为冠军吗？"],
  held: ["The gate held this version: {reason}", "门控暂缓了此版本：{reason}"],
  passed: ["This version passed the gate: {reason}", "此版本已通过门控：{reason}"],
  scoreCaption: [
    "Each score is from that version's own run. The gate compared both on the same text.",
    "分数来自各版本自己的那次训练；门控则在同一份文本上比较两者。",
  ],
  version: ["Version", "版本"],
  champion: ["Champion", "冠军"],
  challenger: ["Challenger", "挑战者"],
  registered: ["Registered", "注册时间"],
  dev_f1: ["Dev F1", "开发集 F1"],
  test_f1: ["Test F1", "测试集 F1"],
  rawChanges: [
    "{changed} of {count} sampled raw sentences change.",
    "抽样的 {count} 句生语料中，{changed} 句的切分有变化。",
  ],
  trainingChanges: [
    "{changed} of {count} sampled training sentences change. Raw text would show more.",
    "抽样的 {count} 句训练语料中，{changed} 句的切分有变化。用生语料比较会更全面。",
  ],
  count: ["Count", "次数"],
  example: ["Example", "示例"],
  promote: ["Promote", "晋升"],
  promoteResult: ["{version} is the champion.", "{version} 已成为冠军。"],
  rejectResult: [
    "{version} is rejected. No later run proposes it again.",
    "已拒绝 {version}，之后的训练不会再提交它。",
  ],
};

let isChinese = (localStorage.getItem("language") ?? navigator.language).startsWith("zh");

export const getLocale = () => (isChinese ? "zh-Hans" : "en");

export function switchLanguage() {
  isChinese = !isChinese;
  localStorage.setItem("language", getLocale());
}

export function translate(key, parameters = {}) {
  return STRINGS[key][Number(isChinese)].replace(/\{(\w+)\}/g, (_, name) =>
    parameters[name].toLocaleString(getLocale()),
  );
}

/** Fill in the text of index.html. */
export function translateDocument() {
  document.documentElement.lang = getLocale();
  const properties = { text: "textContent", label: "ariaLabel", placeholder: "placeholder" };
  for (const [name, property] of Object.entries(properties)) {
    for (const element of document.querySelectorAll(`[data-${name}]`)) {
      element[property] = translate(element.dataset[name]);
    }
  }
}
