// Shows the gate's notice in the block editor, each time the saved post changes.
(function (data) {
    const id = 'freshcrawl-gate';
    let shown;

    data.subscribe(function () {
        const editor = data.select('core/editor');
        const post = editor && editor.getCurrentPost();
        if (!post || !post.id || post === shown) {
            return;
        }
        shown = post;
        const notices = data.dispatch('core/notices');
        const notice = post.freshcrawl_notice;
        if (notice) {
            const actions = [{ label: notice.label, url: notice.url }];
            notices.createNotice(notice.level, notice.text, { id, actions });
        } else {
            notices.removeNotice(id);
        }
    });
})(window.wp.data);
