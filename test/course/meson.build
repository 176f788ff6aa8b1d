if not config.get('HAVE_DECODE', false)
  subdir_done()
endif

foreach lesson : ['1-startup', '2-framing', '3-send', '4-write', '5-read', '6-ordering',
                  '7-terminate', '8-rtr']
  test('course ' + lesson, find_program('python3'),
    args: [files('lesson.py', '../../docs/course/' + lesson + '.md'), softrnic_cli, course_lab],
    # This lesson uses editcap.
    suite: lesson == '2-framing' ? 'interop' : 'course', timeout: 240)
endforeach
